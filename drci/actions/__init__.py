"""All that drci writes to GitHub: comments, checks, reruns, reactions and benchmark runs. Each is written once."""
