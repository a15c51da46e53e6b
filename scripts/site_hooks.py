"""MkDocs' hooks, which make a site of pages that are written to be read in the repository."""

import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files, InclusionLevel

ROOT = Path(__file__).parents[1]
SOURCE_LINK = re.compile(r"\]\(\.\./([^)#]+)\)")


def page_name(path: str) -> str:
    return f"source/{path.strip('/').replace('/', '-').lstrip('.')}.md"


def listing(path: str) -> str:
    """A file of the repository, or all those of a folder. A path that is not there fails the build."""
    target = ROOT / path
    files = sorted(each for each in target.rglob("*") if each.is_file()) if target.is_dir() else [target]
    lines = [f"# {path}"]
    for file in (each for each in files if "__pycache__" not in each.parts):
        lines += [f"## {file.relative_to(target)}"] if file != target else []
        language = {".h": "cpp", ".ipynb": "json"}.get(file.suffix, file.suffix[1:])
        lines.append(f"`````{language}\n{file.read_text().rstrip()}\n`````")
    return "\n\n".join(lines)


def on_files(files: Files, config: MkDocsConfig) -> Files:
    """Adds a page for each file or folder outside docs/ that a page links to."""
    linked = {path for page in files.documentation_pages() for path in SOURCE_LINK.findall(page.content_string)}
    for path in sorted(linked):
        content = listing(path)
        files.append(File.generated(config, page_name(path), content=content, inclusion=InclusionLevel.NOT_IN_NAV))
    return files


def on_page_markdown(markdown: str, **_context: object) -> str:
    markdown = re.sub(r"(?m)^```text \w+$", "```text", markdown)  # The second word is for the tests.
    return SOURCE_LINK.sub(lambda link: f"]({page_name(link[1])})", markdown)
