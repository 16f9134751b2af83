"""The bundled laws. Each is registered under the entry-point group `emurail.laws`."""
