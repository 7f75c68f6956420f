"""Time Ray Pick beside Blender's ray cast and Open3D, after checking that their answers agree."""

from environment import enter_environment

if __name__ == "__main__":
    enter_environment("benchmark")

    from benchmarks.command import main

    main()
