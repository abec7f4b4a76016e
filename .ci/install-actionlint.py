"""Installs conda-forge's actionlint in the folder named. Neither Debian nor its makers' PyPI has it."""

import asyncio
import sys

import rattler


async def install(folder: str) -> None:
    system = rattler.VirtualPackage.detect()
    packages = await rattler.solve(["conda-forge"], ["actionlint==1.7.12"], virtual_packages=system)
    await rattler.install(packages, folder, show_progress=False)


asyncio.run(install(sys.argv[1]))
