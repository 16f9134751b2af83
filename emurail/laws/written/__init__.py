"""The laws that a world's own files define: actions, reactions, senses, grids and behaviours."""
