"""For pip, on a computer with no ROS. colcon builds with CMakeLists.txt and ignores this file."""

from pathlib import Path
from xml.etree import ElementTree

from setuptools import find_packages, setup

ROOT = Path(__file__).parent
manifest = ElementTree.parse(ROOT / "package.xml")

setup(
    name=manifest.findtext("name"),
    version=manifest.findtext("version"),
    description=manifest.findtext("description"),
    maintainer=manifest.findtext("maintainer"),
    maintainer_email=manifest.find("maintainer").get("email"),
    license=manifest.findtext("license"),
    python_requires=">=3.10",
    packages=find_packages(include=["frameblend_ros*"]),
    package_data={"": ["**/*.css", "**/*.html", "**/*.js", "**/*.svg", "**/*.yaml"]},
    install_requires=(ROOT / "requirements/runtime.txt").read_text().splitlines(),
    extras_require={"mcp": ["mcp>=2"]},
    entry_points={"console_scripts": ["frameblend = frameblend_ros.cli.main:main"]},
)
