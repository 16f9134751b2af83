"""Running a world under its controllers.

`simulation` is the public interface, and `runtime` does its work. A controller reaches an element in four steps:
`registry` finds its class, `assignment` decides which elements it gets, `pool` keeps its object from one trial to the
next, and `bindings` passes percepts and decisions between that object and the world.
"""
