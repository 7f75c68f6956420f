"""What each kind of model file leaves unsaid."""

GLTF = (".gltf", ".glb")  # counts seconds, and has no frame rate

# The axis that is taken to point up. FBX and USD files name their own.
USUAL_UP = {".obj": "Y", ".ply": "Z", ".stl": "Z", **dict.fromkeys(GLTF, "Y")}
