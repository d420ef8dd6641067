"""Advice for a location that is unknown because a taskflow works out a part of it at run time."""

from pytest_flowmap.platforms.informatica.apply.parameters import endpoints_set_by, variable_set_by
from pytest_flowmap.platforms.informatica.result.locations import Origin
from pytest_flowmap.platforms.informatica.rules.selection import Selection


def taskflow_advice(origin: Origin, selection: Selection) -> str | None:
    """None if no step of a taskflow is the cause."""
    run, start = origin.run, origin.run.start
    if start is None:
        return None
    parameters = run.names_behind(" ".join(origin.location.parameters))
    for assignment in start.assignments:
        if assignment.value is not None:
            continue
        name = variable_set_by(assignment, run)
        if name in parameters and run.parameters[name].is_unknown:
            return selection.explain(start, assignment, f"`{name}`")
        for endpoint, field in endpoints_set_by(assignment, run):
            is_the_part = (field == "connection") == (origin.location.kind == "connection")
            if endpoint is origin.endpoint and field in endpoint.set_by_step and is_the_part:
                return selection.explain(start, assignment, f"the {field}")
        if assignment.sets == "parameterFileDir" and origin.endpoint is None:
            return selection.explain(start, assignment, "the parameter file's folder")
    return None
