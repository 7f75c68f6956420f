"""Time Ray Pick beside Embree, Cycles and Blender's ray cast, and check that they agree."""

from environment import enter_environment

if __name__ == "__main__":
    enter_environment("benchmark")

    from benchmarks.command import main

    main()
