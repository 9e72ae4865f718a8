"""The pip route: run the CMakeLists.txt that colcon runs, and pack what it installs."""

import os
import shutil
import sys
import sysconfig
import tempfile
from importlib import metadata
from pathlib import Path

from setuptools import Distribution, Extension, find_packages, setup
from setuptools.command.build_ext import build_ext

NAME = "ortho_recognition"
HERE = Path(__file__).resolve().parent
GENERATED = ("msg", "srv", "action")
STAGE = tempfile.TemporaryDirectory()


def requirements(name):
    lines = (HERE / "requirements" / f"{name}.txt").read_text().splitlines()
    return [line for line in lines if line and not line.startswith("#")]


def ros_prefix():
    """Where the ROS wheels are. Under pip's build isolation that is not sys.prefix."""
    files = metadata.files("ros-ament-cmake-core")
    return next(file for file in files if file.name == "ament_cmake_coreConfig.cmake").locate().resolve().parents[3]


class BuildInterfaces(build_ext):
    def run(self):
        build, prefix = Path(STAGE.name, "build"), Path(STAGE.name, "install")
        os.environ["AMENT_PREFIX_PATH"] = os.environ["CMAKE_PREFIX_PATH"] = str(ros_prefix())
        options = {"CMAKE_INSTALL_PREFIX": prefix, "PYTHON_INSTALL_DIR": "py", "Python3_EXECUTABLE": sys.executable}
        definitions = [f"-D{name}={value}" for name, value in options.items()] + ["-DPYTHON_ONLY=ON"]
        self.spawn(["cmake", "-S", str(HERE), "-B", str(build), "-GNinja", "-DBUILD_TESTING=OFF", *definitions])
        self.spawn(["cmake", "--build", str(build), "--target", "install"])

        # Generated Python goes into the wheel or, when editable, into the checkout, where git ignores it.
        target = (HERE if self.inplace else Path(self.build_lib)) / NAME
        for part in GENERATED:
            shutil.rmtree(target / part, ignore_errors=True)
            shutil.copytree(prefix / "py" / NAME / part, target / part, ignore=shutil.ignore_patterns("*.pyc", "*.c"))
        for module in (prefix / "py" / NAME).glob("*.so"):
            shutil.copy2(module, target)

        # Type support is loaded by bare name, so it must be in the environment's lib, like ROS's own.
        self.add_data(prefix / "lib", "lib")
        self.add_data(prefix / "share", "share")
        site_packages = sysconfig.get_path("platlib", "posix_prefix", {"platbase": "."})
        for stand_in in (prefix / "py").glob("*_msgs"):
            self.add_data(stand_in, Path(site_packages, stand_in.name))

    def add_data(self, folder, destination):
        files = [file for file in folder.rglob("*") if file.is_file() and file.suffix != ".pyc"]
        self.distribution.data_files += [
            (str(destination / file.parent.relative_to(folder)), [str(file)]) for file in files
        ]

    def get_outputs(self):
        return []

    def get_output_mapping(self):
        return {}


class EditableData(Distribution):
    # setuptools' editable build asks for has_data(), which does not exist, and so skips data_files.
    has_data = Distribution.has_data_files


setup(
    distclass=EditableData,
    packages=find_packages(include=[NAME, f"{NAME}.*"], exclude=[f"{NAME}.{part}" for part in GENERATED]),
    ext_modules=[Extension(f"{NAME}._interfaces", [])],  # never built: it makes this a platform wheel
    cmdclass={"build_ext": BuildInterfaces},
    data_files=[("share/ament_index/resource_index/packages", [f"resource/{NAME}"])],
    install_requires=requirements("core") + requirements("ros-wheels"),
    extras_require={name: requirements(name) for name in ("research", "arm", "test")},
)
