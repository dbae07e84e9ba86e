"""dlt's naming convention for our tables: each name stays as it is, in the warehouse's usual letter case."""

from dlt.common.normalizers.naming import direct


class NamingConvention(direct.NamingConvention):  # type: ignore[misc]
    @property
    def is_case_sensitive(self) -> bool:
        return False
