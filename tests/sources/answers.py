"""What a mock API answers."""

import itertools

ROWS = [{"id": number} for number in range(1, 6)]


def read(project, api, answer, **settings):
    api.answer = answer
    return project.configure(**{"type": "api", "url": f"{api.url}/rows"} | settings).run()


def in_turn(*answers):
    remaining = itertools.chain(answers, itertools.repeat(answers[-1]))
    return lambda _: next(remaining)
