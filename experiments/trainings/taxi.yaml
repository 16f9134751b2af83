# Taxi, whose best possible mean return is 7.93.
world: taxi
frames: 1.2e6
worlds: 256
layers: [128, 128]
rate: 0.003
minibatch: 1024
entropy: 0.1
gae: 0.8
greedy: true
episodes: 1000
