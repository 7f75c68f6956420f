"""Ray Pick: which face is under this pixel?"""
