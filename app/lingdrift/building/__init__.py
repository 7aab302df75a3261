"""Making and refitting profiles. It is not named `build`, which would hide the function `lingdrift.build`."""
