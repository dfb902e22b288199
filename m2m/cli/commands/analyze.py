import typer

from m2m.cli import options
from m2m.cli.output import finish


def register(app: typer.Typer) -> None:
    app.command()(analyze)


def analyze(
    old: options.FromOption = None,
    new: options.ToOption = None,
    backward: options.BackwardOption = False,
    upstream: options.UpstreamOption = None,
    packages: options.PackageOption = None,
    gates: options.GateOption = None,
    output: options.FormatOption = options.Format.TEXT,
) -> None:
    """Say what the upstream range changes, and which lines here it breaks."""
    from m2m.analyze import analyze_range
    from m2m.report.build import new_report

    project = options.open_project(upstream, packages, gates)
    span = project.range(old, new, backward)
    finish(new_report("analyze", project, span, analyze_range(project, span)), output)
