"""Each module is a suite, with a function `run(ctx)`. Import peers inside the functions that children run."""
