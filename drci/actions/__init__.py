"""All that drci writes to GitHub, each write once: comments, checks, reruns, issues and benchmark runs."""
