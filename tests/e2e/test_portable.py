"""Installing without root: the tarball of packaging/build-portable, and a clone."""

import os
import platform
import pwd
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import pytest
from harness import needs_program
from machine import ROOT, call, nvcc, toolkit
from outcome import FINDING_STATUS
from sources import PROGRAMS

FLOOR = (2, 28)
GLIBC = {"libc.so.6", "libdl.so.2", "libm.so.6", "libpthread.so.0", "librt.so.1"}
BUILDER = ROOT / "packaging/build-portable"
SAMPLE = ROOT / "samples/vector_add.cu"
TOOLCHAIN = Path(os.environ.get("CUGUARD_TOOLCHAIN", ROOT / "build-portable-tools")).resolve()
TARGET = f"{platform.machine()}-conda-linux-gnu"

Done = subprocess.CompletedProcess[str]


@dataclass(frozen=True)
class User:
    """An ordinary user with a bare environment: whoever runs the tests, or for root, nobody."""

    home: Path
    launcher: tuple[object, ...] = ()

    def run(self, *command: object) -> Done:
        nobody = pwd.getpwnam("nobody")
        is_root = os.geteuid() == 0
        done = subprocess.run(
            [str(word) for word in (*self.launcher, *command)],
            cwd=self.home,
            env={"HOME": str(self.home), "PATH": f"{os.environ['PATH']}:{nvcc().parent}"},
            user=nobody.pw_uid if is_root else None,
            group=nobody.pw_gid if is_root else None,
            extra_groups=[] if is_root else None,
            capture_output=True,
            text=True,
            check=False,
        )
        print(f"$ {done.args}\n{done.stdout}{done.stderr}status {done.returncode}")
        return done

    def output_of(self, *command: object) -> str:
        done = self.run(*command)
        assert done.returncode == 0
        return done.stdout + done.stderr


@pytest.fixture(scope="module")
def user() -> Iterator[User]:
    """pytest's own folders are closed to other users."""
    with tempfile.TemporaryDirectory() as home:
        if os.geteuid() == 0:
            shutil.chown(home, "nobody")
        yield User(Path(home))


@pytest.fixture(scope="module")
def tree(user: User, tarball: Path) -> Path:
    shutil.copyfile(tarball, user.home / "given.tar.gz")
    user.output_of("sh", "-ec", "mkdir unpacked; tar -C unpacked -xf given.tar.gz")
    (top,) = (user.home / "unpacked").iterdir()
    return top


@pytest.fixture(scope="module")
def old_compiler(tree: Path) -> Path:
    compiler = TOOLCHAIN / f"bin/{TARGET}-g++"
    if not compiler.exists():
        pytest.skip(f"the toolchain is not in {TOOLCHAIN}")
    return compiler


@pytest.fixture(scope="module")
def confined(user: User, old_compiler: Path) -> User:
    """The user, on a machine that has the libraries of glibc 2.28 and no other file."""
    needs_program("bwrap")
    if user.run("bwrap", "--dev-bind", "/", "/", "true").returncode != 0:
        pytest.skip("this machine gives an ordinary user no namespace")
    glibc = shutil.copytree(
        TOOLCHAIN / TARGET / "sysroot/lib64", user.home / "glibc", symlinks=True
    )
    places = ["--ro-bind", glibc, "/lib64", "--ro-bind", glibc, "/lib"]
    places += ["--bind", "/proc", "/proc", "--dev-bind", "/dev", "/dev", "--dir", "/tmp"]
    inside = User(user.home, ("bwrap", *places, "--bind", user.home, user.home))
    assert "version 2.28" in inside.output_of("/lib64/libc.so.6")
    return inside


@pytest.fixture(params=["this glibc", "glibc 2.28"])
def machine(request: pytest.FixtureRequest) -> User:
    found: User = request.getfixturevalue("user" if "this" in request.param else "confined")
    return found


@pytest.fixture(scope="module")
def sample_object(user: User, old_compiler: Path) -> Path:
    built = user.home / "vector_add.o"
    call(
        nvcc(),
        "-ccbin",
        old_compiler,
        "-allow-unsupported-compiler",
        "-g",
        "-c",
        SAMPLE,
        "-o",
        built,
    )
    return built


def link_sample(compiler: Path, sample_object: Path, name: str, *flags: object) -> Path:
    program = sample_object.with_name(name)
    runtime = (f"-L{toolkit()}/lib64", "-lcudart", "-ldl", "-static-libstdc++", "-static-libgcc")
    call(compiler, sample_object, *flags, *runtime, "-o", program)
    return program


def assert_stops_the_sample(user: User, *command: object) -> None:
    lines = SAMPLE.read_text().splitlines()
    line = next(n for n, text in enumerate(lines, 1) if "cudaMemcpyDeviceToHost" in text)
    run = user.run(*command)
    assert run.returncode == FINDING_STATUS
    assert "cudaMemcpy would write 4096 bytes into a 4000-byte heap block" in run.stderr
    assert (
        f"The copy was stopped. The GPU is not at fault.\n\n  vector_add.cu:{line} in main"
        in run.stderr
    )
    assert "no findings in" in user.output_of(*command, "--fixed")


def binaries(tree: Path) -> list[Path]:
    files = [file for file in tree.rglob("*") if file.is_file()]
    return [file for file in files if file.read_bytes().startswith(b"\x7fELF")]


def readelf(flag: str, file: Path) -> str:
    return subprocess.check_output(["readelf", "--wide", flag, file], text=True)


def test_no_file_asks_for_a_newer_glibc(tree: Path) -> None:
    asked = {
        version
        for file in binaries(tree)
        for version in re.findall(r"Name: GLIBC_(\S+) +Flags", readelf("--version-info", file))
    }
    assert asked
    assert [each for each in asked if not re.fullmatch(r"[\d.]+", each)] == []
    assert max(tuple(map(int, each.split("."))) for each in asked) <= FLOOR


def test_only_the_command_and_the_helper_use_bundled_libraries(tree: Path) -> None:
    bundled = {file.name for file in (tree / "lib/cuguard/bundled").iterdir()}
    users = {"cuguard", "cuguard-debuginfo", *bundled}
    files = binaries(tree)
    assert {"libcuguard.so.0", "libcuda.so.1", *users} <= {file.name for file in files}
    for file in files:
        dynamic = readelf("--dynamic", file)
        needed = set(re.findall(r"Shared library: \[(?!ld-linux)(.*)\]", dynamic)) - GLIBC
        folders = ":".join(re.findall(r"Library r\w*path: \[(.*)\]", dynamic))
        if file.name in users:
            assert needed <= bundled, file
            assert re.fullmatch(r"\$ORIGIN[^:]*", folders), file
        else:
            assert (needed, folders) == (set(), ""), file


def test_licences_travel_with_the_libraries(tree: Path) -> None:
    licences = tree / "share/doc/cuguard/licences"
    listed = re.findall(r"(?m)^  (\w+) +\d", (licences / "README").read_text())
    assert {"elfutils", "jansson", "libcapstone", "xxhash"} <= set(listed)
    assert all(list((licences / package).iterdir()) for package in listed)
    assert "LESSER GENERAL" in (licences / "elfutils/COPYING-LGPLV3").read_text()
    assert "Version 3" in (licences / "elfutils/COPYING-GPLV3").read_text()


def test_command_stops_the_sample(
    machine: User, tree: Path, old_compiler: Path, sample_object: Path
) -> None:
    program = link_sample(old_compiler, sample_object, "plain")
    assert_stops_the_sample(machine, tree / "bin/cuguard", "--simulate", "--", program)
    assert "at its line" in machine.output_of(tree / "bin/cuguard", "doctor", program)


@pytest.mark.parametrize(
    "ahead", ["", "-Wl,--no-as-needed,-ldl,-lpthread"], ids=["first", "after libdl"]
)
def test_linking_stops_the_sample(
    machine: User, tree: Path, old_compiler: Path, sample_object: Path, ahead: str
) -> None:
    asked = ["pkg-config", "--libs", tree / "lib/pkgconfig/cuguard.pc"]
    flags = [*ahead.split(), *subprocess.check_output(asked, text=True).split()]
    flags.append(f"-Wl,-rpath,{tree}/lib:{tree}/lib/cuguard/sim")
    assert_stops_the_sample(machine, link_sample(old_compiler, sample_object, "linked", *flags))


def test_mappings_inside_the_old_loader_are_not_its_own(
    confined: User, tree: Path, old_compiler: Path
) -> None:
    """Its segments lie far apart. Taking cuguard's records there for its data would hide leaks."""
    program = confined.home / "leaks"
    flags = ["-g", "-O1", "-D_GNU_SOURCE", f"-I{toolkit()}/include", f"-I{tree}/include"]
    libraries = [f"-L{tree}/lib/cuguard/sim", "-lcudart", "-lcuda", "-pthread", "-ldl", "-lrt"]
    sources = [PROGRAMS / "leaks.c", PROGRAMS / "scenario.c"]
    call(old_compiler.with_name(f"{TARGET}-gcc"), *flags, *sources, *libraries, "-o", program)
    command = (tree / "bin/cuguard", "--simulate", "--", program)
    for name in ("managed", "few_without_a_wait", "in_threads"):
        assert "HOST bug: leak" in confined.run(*command, "bug", name).stderr
        assert "no findings in" in confined.output_of(*command, "fixed", name)


def test_cmake_finds_the_unpacked_tree(user: User, tree: Path) -> None:
    needs_program("cmake")
    project = user.home / "asks"
    project.mkdir()
    shutil.copy(PROGRAMS / "consumer/overrun.c", project)
    (project / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.19)\nproject(asks C)\nfind_package(cuguard REQUIRED)\n"
        "add_executable(app overrun.c)\ntarget_link_libraries(app cuguard::cuguard)\n"
    )
    user.output_of("cmake", "-S", project, "-B", "cmake", "-GNinja", f"-DCMAKE_PREFIX_PATH={tree}")
    user.output_of("cmake", "--build", "cmake")
    assert user.run("cmake/app").returncode == FINDING_STATUS
    user.output_of("cmake/app", "--fixed")


def test_builder_says_that_it_needs_micromamba(tmp_path: Path) -> None:
    for tool in ("dirname", "realpath", "uname"):
        (tmp_path / tool).symlink_to(shutil.which(tool) or tool)
    settings = {"PATH": str(tmp_path), "CUGUARD_TOOLCHAIN": str(tmp_path / "tools")}
    done = subprocess.run(
        [BUILDER, tmp_path], env=settings, capture_output=True, text=True, check=False
    )
    assert (done.returncode, done.stdout) == (1, "")
    assert "micromamba is not on PATH" in done.stderr


def test_install_from_a_git_url(user: User) -> None:
    """The repository is a commit of the working tree, so that it holds what is being tested."""
    needs_program("git")
    if not (ROOT / ".git").exists():
        pytest.skip("the source is not a git checkout")
    listed = ["git", "-C", ROOT, "ls-files", "--cached", "--others", "--exclude-standard"]
    with subprocess.Popen(listed, stdout=subprocess.PIPE) as names:
        packing = [
            "tar",
            "-C",
            ROOT,
            "--ignore-failed-read",
            "-T-",
            "-cf",
            user.home / "source.tar",
        ]
        subprocess.run(packing, stdin=names.stdout, check=True)
    (documented,) = re.findall(r"(?m)^meson setup .*", (ROOT / "README.md").read_text())
    script = f"""
        git init -q origin && cd origin && tar -xf ../source.tar && git add .
        git -c user.name=test -c user.email=test@localhost commit -qm source
        git clone -q "file://$PWD" ../clone && cd ../clone
        export CFLAGS=-O0
        {documented.replace("/opt/cuguard", '"$HOME/installed"')}
        nvcc -g samples/vector_add.cu -cudart shared -o ../from_clone
        cd .. && rm -rf clone
    """
    user.output_of("sh", "-ec", script)
    assert_stops_the_sample(user, "installed/bin/cuguard", "--simulate", "--", "./from_clone")
