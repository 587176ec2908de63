"""Find the files of a scene, or of several, in whatever the user gives."""
