"""Row hashes are stored, so every supported set of versions must give those that format 1 gave."""

COLUMNS = {
    "i": "integer",
    "f": "float",
    "d": "decimal(38,6)",
    "b": "boolean",
    "day": "date",
    "at": "timestamp",
    "j": "json",
    "s": "text",
}
ROWS = """\
i,f,d,b,day,at,j,s
1,0.1,1.50,true,2025-01-31,2025-01-31T12:00:00.5+01:00,[1],Zoë
-9223372036854775808,1e20,-0.000001,no,0001-01-01,1969-12-31 23:59:59,null,😀
0,1e-7,100,,9999-12-31,,{},
,1000000000000000,0,0,,2262-04-12,,x
"""


def test_the_hashes_of_every_type(local):
    local.load(ROWS, columns=COLUMNS)
    assert [each[:16] for each in local.values("_row_hash")] == [
        "297e2aacb4c647cd",
        "4987526bba6f71e6",
        "abe81077300a86a3",
        "7b319b070665c842",
    ]
