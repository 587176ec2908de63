"""``rselm qgis``."""

import click


@click.group(short_help="Add rselm to QGIS.")
def qgis() -> None:
    """Manage the QGIS Processing plugin.

    Start with: rselm qgis install
    """


@qgis.command(short_help="Add the Processing provider to a QGIS profile.")
@click.option(
    "--profile",
    metavar="NAME|FOLDER",
    help="The QGIS user profile.  [default: the one that each QGIS opens]",
)
def install(profile: str | None) -> None:
    """Copy the plugin into a QGIS profile, enable it, and have it run this installation of rselm.

    It is installed for QGIS 3, QGIS 4 and QGIS from Flatpak, if they have been started once. Run it
    again after upgrading or moving rselm, and after moving from QGIS 3 to QGIS 4.
    """
    from rselm.cli.qgis_install import install_plugin, installation_warning
    from rselm.cli.qgis_profiles import find_profiles

    for folder in find_profiles(profile):
        warning = installation_warning(folder)
        click.echo(f"Installed and enabled the plugin in {install_plugin(folder)}")
        if warning:
            click.echo(f"Warning: {warning}", err=True)
    click.echo("Restart QGIS, and find rselm in the Processing Toolbox.")
