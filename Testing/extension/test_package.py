"""What CMake would ship, and what the catalog asks of it."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

ROOT = Path(__file__).parents[2]
MODULES = sorted(path.parent.name for path in ROOT.glob("*/*.py") if path.stem == path.parent.name)

# Stands in for a Slicer build tree. Like Slicer's macros, it copies the listed files as they are written.
SLICER_CONFIG = """
set(Slicer_USE_FILE "${CMAKE_CURRENT_LIST_DIR}/Empty.cmake")
set(Slicer_EXTENSION_GENERATE_CONFIG "${Slicer_USE_FILE}")
set(Slicer_EXTENSION_CPACK "${Slicer_USE_FILE}")
set(Slicer_QTSCRIPTEDMODULES_LIB_DIR modules)
set(Slicer_INSTALL_QTSCRIPTEDMODULES_LIB_DIR modules)
function(ctkMacroCompilePythonScript)
  cmake_parse_arguments(MY "NO_INSTALL_SUBDIR" "TARGET_NAME;DESTINATION_DIR;INSTALL_DIR" "SCRIPTS;RESOURCES" ${ARGN})
  foreach(file ${MY_SCRIPTS} ${MY_RESOURCES})
    configure_file("${file}" "${MY_DESTINATION_DIR}/${file}" COPYONLY)
  endforeach()
endfunction()
function(slicerMacroBuildScriptedModule)
  cmake_parse_arguments(MY "WITH_GENERIC_TESTS" "NAME" "SCRIPTS;RESOURCES" ${ARGN})
  ctkMacroCompilePythonScript(SCRIPTS ${MY_SCRIPTS} ${MY_RESOURCES} DESTINATION_DIR "${CMAKE_BINARY_DIR}/modules")
endfunction()
"""

# Opens each module as a fresh Slicer would, and then with everything installed.
FIRST_START = """
import sys
sys.path[:0] = [{folder!r}, {testing!r}]
from support import slicer_app
import slicer

def open_modules():
    for name in {modules!r}:
        parent = slicer_app.qt.QWidget()
        parent.setLayout(slicer_app.qt.QVBoxLayout())
        widget = getattr(__import__(name), name + "Widget")(parent)
        widget.setup()
        yield widget

is_installed, before = slicer.packaging.pip_check, set(sys.modules)
slicer.packaging.pip_check = lambda needs: needs[0].startswith(("numpy", "scipy", "simpleitk", "pydicom", "pillow"))
assert all(widget.panel is None and "shapely" in widget.offer.text for widget in open_modules())
loaded = {{name.split(".")[0] for name in set(sys.modules) - before}} - set(sys.stdlib_module_names)
assert loaded == {{"prosregnet", *{modules!r}}}, loaded

slicer.packaging.pip_check = is_installed
assert all(widget.panel for widget in open_modules())
assert sys.modules["prosregnet"].__file__.startswith({folder!r}) and "torch" not in sys.modules
"""


def setting(name):
    return re.search(rf'set\(EXTENSION_{name} "(.*)"\)', (ROOT / "CMakeLists.txt").read_text())[1]


def files_below(folder):
    return {path.relative_to(folder) for path in folder.rglob("*") if path.is_file() and path.suffix != ".pyc"}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("build")
    (folder / "SlicerConfig.cmake").write_text(SLICER_CONFIG)
    (folder / "Empty.cmake").touch()
    # The stand-in compiles nothing, so it needs neither a compiler nor as new a CMake as Slicer does.
    source = folder / "source"
    source.mkdir()
    for name in ("src", "pyproject.toml", *MODULES):
        (source / name).symlink_to(ROOT / name)
    text = (ROOT / "CMakeLists.txt").read_text().replace("3.28.0", "3.18.0")
    (source / "CMakeLists.txt").write_text(text.replace("project(ProsRegNet)", "project(ProsRegNet NONE)"))
    subprocess.run(["cmake", "-S", source, "-B", folder / "build", f"-DSlicer_DIR={folder}"], check=True)
    return folder / "build" / "modules"


def test_cmake_ships_exactly_the_files_of_the_tree(built):
    expected = {"prosregnet" / path for path in files_below(ROOT / "src" / "prosregnet")}
    for name in MODULES:
        expected |= files_below(ROOT / name) - {Path("CMakeLists.txt")}

    assert len(MODULES) == 4
    assert files_below(built) == expected | {Path("prosregnet/pyproject.toml")}


def test_the_built_modules_start_with_what_slicer_bundles_and_never_load_torch(built):
    script = FIRST_START.format(folder=str(built), testing=str(ROOT / "Testing"), modules=MODULES)

    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=False)

    assert run.returncode == 0, run.stderr


@pytest.mark.parametrize("name", MODULES)
def test_a_module_folder_has_one_script_and_an_icon(name):
    assert [path.name for path in (ROOT / name).glob("*.py")] == [f"{name}.py"]
    assert Image.open(ROOT / name / "Resources" / "Icons" / f"{name}.png").size == (128, 128)


def test_the_catalog_entry_agrees_with_cmake_and_its_pictures_exist():
    entry = json.loads((ROOT / "Resources" / "ProsRegNet.json").read_text())

    assert entry["build_dependencies"] == setting("DEPENDS").split()
    assert entry["scm_url"] == f"{setting('HOMEPAGE')}.git"
    for url in (setting("ICONURL"), *setting("SCREENSHOTURLS").split()):
        Image.open(ROOT / url.removeprefix(f"{setting('HOMEPAGE')}/")).verify()
