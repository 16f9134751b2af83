"""`emurail list`."""

from emurail.cli.console import show


def list_() -> None:
    """List the bundled worlds, trainings and sweeps, and the registered controllers."""
    from emurail.configs import bundled_configs, description_of
    from emurail.control import controller_registry
    from emurail.language.blueprint import Blueprint
    from emurail.language.source_files import bundled_worlds
    from emurail.laws.text import padded, width

    worlds = {name: Blueprint.read(path).blocks("WORLD")[0] for name, path in bundled_worlds().items()}
    sections = {
        "Worlds": {name: entry.get("DESCRIPTION", entry.get("NAME", "")) for name, entry in worlds.items()},
        "Controllers": {name: controller_registry.describe(name) for name in controller_registry.registered()},
    }
    for kind in ("trainings", "sweeps"):
        sections[kind.title()] = {name: description_of(path) for name, path in bundled_configs(kind).items()}
    widest = max(width(name) for rows in sections.values() for name in rows)
    for heading, rows in sections.items():
        show(heading)
        for name, text in rows.items():
            show(f"  {padded(name, widest)}  {' '.join(text.split()).partition('. ')[0].removesuffix('.')}")
