"""A report's tests, in shapes that are easy to assert on."""


def by_name(report, lane="main"):
    """Each test by its function's name, or by its path where a whole file has one result."""
    return {test.id.rpartition("::")[2]: test for test in report.tests if test.lane == lane}


def verdicts(report, lane="main"):
    return {name: f"{test.outcome} {test.verdict}" for name, test in by_name(report, lane).items()}
