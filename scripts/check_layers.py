"""Checks that includes point only downwards through the layers, that the engine names no domain, that only core/os/
calls the operating system, that only core/compiler.h extends the language, and that the public headers stand alone."""

import re
import sys
from pathlib import Path, PurePosixPath

# A folder of src/ includes itself, the public headers, and folders in the rows below its own.
ROWS = (
    ("bindings",),  # The Python extension.
    ("cli",),  # Parse, call, print.
    ("domains",),  # Particular games, simulators and graphs. Every row below is the engine.
    ("sweep", "bench"),  # Many runs. Workloads.
    ("commands",),  # What is done with a stored policy.
    ("train",),  # Options to objects, the one training loop, checkpoints.
    ("report",),  # Metrics and progress.
    ("learn",),  # The collector, the replay and the algorithms.
    ("evaluate",),  # Episodes, matches and ratings.
    ("search",),  # Tree search.
    ("envs", "deploy"),  # Batched environments. Serving and export.
    ("policy", "games"),  # The policy file and acting. Game rules.
    ("nn",),  # Networks, losses and backends.
    ("kernels",),  # All SIMD code.
    ("core",),  # Matrices, spaces, options, threads and the profiler.
)
DEPTH = {folder: depth for depth, row in enumerate(ROWS) for folder in row}
INCLUDE = re.compile(r'\s*#\s*include\s*([<"])([^>"]+)[>"]')
DOMAIN_WORD = re.compile(r"rocket|rlbot|narde|(?<![a-z])(proofs?|prover?)(?![a-z])", re.IGNORECASE)
SYSTEM_CALL = re.compile(
    r"<(unistd|fcntl|dlfcn|netdb|sched|pthread|signal|poll|windows|(sys|netinet|arpa|linux)/\w+)\.h>|<(csignal|iostream)>"
    r'|\b(getenv|setenv|popen|fopen|std::system)\(|(?<![."])\bstd(in|out|err)\b|"/(proc|sys)/'
)
EXTENSION = re.compile(
    r"__(builtin_\w+|attribute__|int128|extension__|restrict__)|\[\[gnu::|pragma GCC|\basm\b|\bM_PI\b"
)
MAY_EXTEND = ("src/core/compiler.h", "src/core/os/", "include/rollick/detail/exported.h")


def public_objection(header: PurePosixPath, quoted: bool) -> str | None:
    """Why a public header may not include `header`, or None if it may."""
    standard = not quoted and re.fullmatch(r"[a-z_]+|std(bool|def|int)\.h", str(header))
    if standard or (header.parts[0] == "rollick" and ".." not in header.parts):
        return None
    return "a public header includes only the standard library and other public headers"


def private_objection(source: PurePosixPath, header: PurePosixPath, quoted: bool) -> str | None:
    """Why `source`, a path from src/, may not include `header`, or None if it may."""
    layer, folder = source.parts[0], header.parts[0]
    if ".." in header.parts or (quoted and folder not in (*DEPTH, "rollick", "hwy")):
        return "name our headers by their path from src/ or include/, and a library's in angle brackets"
    brings_highway = folder == "hwy" or (folder == "kernels" and header.name.endswith("-inl.h"))
    if brings_highway and not (layer == "kernels" and source.name.endswith((".cpp", "-inl.h"))):
        return "Highway belongs in the .cpp and -inl.h files of kernels/"
    if folder in DEPTH and folder != layer and DEPTH[folder] <= DEPTH[layer]:
        return f"{folder}/ is not in a row below {layer}/"
    if (
        layer == folder == "domains"
        and len(source.parts) > 2
        and len(header.parts) > 2
        and source.parts[1] != header.parts[1]
    ):
        return "a domain includes no other domain"
    return None


def line_objection(source: PurePosixPath, line: str) -> str | None:
    """Why `source`, a path from src/, may not have this line, or None if it may."""
    if source.parts[0] not in ("domains", "bindings") and (word := DOMAIN_WORD.search(line)):
        return f"names a domain ({word[0]}); let the domain register what is needed"
    if source.parts[:2] != ("core", "os") and (call := SYSTEM_CALL.search(line)):
        return f"calls the operating system ({call[0]}), which belongs in core/os/"
    return None


def violations(root: Path) -> list[str]:
    """One line for each broken rule in the tree at `root`."""
    found = []
    for path in sorted([*root.glob("include/**/*.h"), *root.glob("src/**/*.*")]):
        name = path.relative_to(root)
        public = name.parts[0] == "include"
        source = PurePosixPath(*name.parts[1:])
        if not public and source.parts[0] not in DEPTH:
            found.append(f"{name}: not in a folder that has a row in scripts/check_layers.py")
            continue
        for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), start=1):
            if not public and (objection := line_objection(source, line)):
                found.append(f"{name}:{number}: {objection}")
            if (word := EXTENSION.search(line)) and not name.as_posix().startswith(MAY_EXTEND):
                found.append(f"{name}:{number}: has {word[0]}, which MSVC lacks; see src/core/compiler.h")
            if match := INCLUDE.match(line):
                header, quoted = PurePosixPath(match[2]), match[1] == '"'
                objection = public_objection(header, quoted) if public else private_objection(source, header, quoted)
                if objection:
                    found.append(f"{name}:{number}: includes {header}: {objection}")
    return found


if __name__ == "__main__":
    sys.exit("\n".join(violations(Path.cwd())) or 0)
