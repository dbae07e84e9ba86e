import pytest

from tests.application import Application, with_two_tables


@pytest.fixture
def new_app(request, new_project):
    made = []

    def make(kind, target="postgresql", **settings):
        server = {"postgres": "postgres", "mysql": "mariadb"}.get(kind)
        made.append(Application(new_project(target), server and request.getfixturevalue(server), **settings))
        return made[-1]

    yield make
    for each in made:
        each.close()


@pytest.fixture(params=["postgres compare", "postgres log", "mysql compare", "mysql log", "sqlite compare"])
def app(request, new_app):
    kind, changes = request.param.split()
    return new_app(kind, changes=changes)


@pytest.fixture(params=["postgres", "mysql"])
def logged(request, new_app):
    return with_two_tables(new_app(request.param, changes="log"))


@pytest.fixture
def slotted(new_app):
    return with_two_tables(new_app("postgres", changes="log"))
