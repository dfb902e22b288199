from m2m.model.changes import Kind
from m2m.model.images import ImageChange, ImagePackage
from m2m.report.body import render_body
from m2m.report.templates import Templates
from m2m.report.terminal import lay_out, worklist
from tests.support.reports import Rendered, finding, report

OLD, NEW = (f"team/engine:nightly@sha256:{digit * 64}" for digit in "12")
PACKAGES = (
    ImagePackage("numpy", "2.0", "2.1"),
    ImagePackage("scipy", "1.14", None, ("scipy",)),
    ImagePackage("uvloop", None, "0.21"),
)


def bump(**fields):
    dropped = finding(symbol="scipy", kind=Kind.DEPENDENCY, commit=None, pr=None, place=None)
    return report(image=ImageChange(old=OLD, new=NEW, platform="linux/amd64", **fields), findings=(dropped,))


def shown(value):
    return [line.text for line in lay_out(worklist(value), 80)]


def test_the_terminal_lists_the_packages():
    assert shown(bump(packages=PACKAGES))[2:10] == [
        "Image team/engine:nightly@sha256:111111111111",
        "   to team/engine:nightly@sha256:222222222222",
        "  Python packages for linux/amd64: 1 dropped, 1 added, 1 changed",
        "    Dropped: scipy 1.14",
        "    Added: uvloop 0.21",
        "    Changed: numpy 2.0 to 2.1",
        "",
        "The new image",
    ]


def test_the_body_lists_the_packages():
    page = Rendered(render_body(bump(packages=PACKAGES), Templates()))
    assert "To: " + NEW.replace("@", ", ") in page.text
    assert page.rows[-5:] == [
        ["Dropped", "Version", "Imported here"],
        ["scipy", "1.14", "1 place"],
        ["Package", "Before", "After"],
        ["uvloop", "", "0.21"],
        ["numpy", "2.0", "2.1"],
    ]


def test_a_body_that_is_too_long_keeps_what_was_dropped():
    many = tuple(ImagePackage(f"package-{number}", "1", "2") for number in range(200))
    page = Rendered(render_body(bump(packages=many + PACKAGES), Templates(), budget=4000))
    assert ["scipy", "1.14", "1 place"] in page.rows
    assert "Left out to fit" in page.text


def test_packages_that_were_not_compared_are_not_called_unchanged():
    value = bump(not_compared="<b>a reason</b>")
    for text in (Rendered(render_body(value, Templates())).text, "\n".join(shown(value))):
        assert "packages were not compared: <b>a reason</b>." in text
        assert "the same" not in text and "0 dropped" not in text
