"""Compiles a world's written laws to instructions for a virtual machine, which steps many worlds at once.

The interpreter in `emurail.laws.written` is the specification. A program handles what usually happens. Wherever a rule
would fail, or needs something that the machine lacks, the machine gives up, and the interpreter takes the episode over.
So a program may give up too soon, but never goes on where the interpreter would raise an error.

Begin with `program.compile_world`. `kernel.layout` describes the memory, and `kernel.machine` runs a program.
"""
