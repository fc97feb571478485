# cc -O2 -o anneal examples/c/anneal.c -lm && leadline run examples/c/study.yaml
name: anneal
command: [./anneal, "--checkpoint={trial_dir}/state"]
metric: length
budget: 40
space:
  temperature: {type: float, low: 1e-3, high: 1, log: true}
  cooling: {type: float, low: 0.5, high: 0.99}
  reach: {type: int, low: 5, high: 190, log: true}
