"""The bundled controllers: plug-ins that use only the public API."""
