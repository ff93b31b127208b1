"""The manual's links, and the sources' references to its pages."""

import re
from pathlib import Path

import pytest

from tests.docs.pages import PAGES, anchors, links, prose
from tests.support.places import ROOT


def target_of(link: str, page: Path) -> Path:
    path = link.partition("#")[0]
    return (page.parent / path).resolve() if path else page


def resolves(link: str, page: Path) -> bool:
    target, anchor = target_of(link, page), link.partition("#")[2]
    return target.exists() and (not anchor or anchor in anchors(target))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_anchors_resolve(page: Path) -> None:
    assert [link for link in links(page) if not resolves(link, page)] == []


def test_broken_links_are_caught() -> None:
    page = Path("page.md").absolute()
    page.write_text("## The `--x` flag\n[a](#the---x-flag) [b](#gone) ![c](gone.png)\n```sh\n# gone\n```\n")
    assert [resolves(link, page) for link in links(page)] == [True, False, False]


def test_every_page_is_linked_from_another() -> None:
    linked = {target_of(link, page) for page in PAGES for link in links(page) if not link.startswith("#")}
    assert set(PAGES[1:]) <= linked


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_sources_that_a_page_names_exist(page: Path) -> None:
    """A name may lack its extension."""
    named = re.findall(r"`((?:app|engine|kernels|packaging|resources|tests)/[a-z0-9_./-]*)`", prose(page))
    assert [path for path in named if not ((ROOT / path).exists() or any(ROOT.glob(f"{path}.*")))] == []


def test_the_pages_that_sources_name_exist() -> None:
    sources = [
        path
        for top in ("app", "engine", "kernels", "packaging", "tests")
        for path in (ROOT / top).rglob("*")
        if path.suffix in {".cpp", ".hpp", ".py", ".sh", ".txt"}
    ]
    named = {page for path in sources for page in re.findall(r"docs/[\w-]+\.md", path.read_text())}
    assert named
    assert [page for page in named if not (ROOT / page).exists()] == []
