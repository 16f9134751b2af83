# Trains on Flatland's own maps, of its tests 0 to 4. It made the bundled policy for railways.
generate:
  # The small maps are quick to play, and each of their trains counts for more.
  preset: [test0, test0, test0, test0, test0, test0, test0, test1, test1, test1, test2, test2, test3, test3, test4, test4]
  stops: [0, 0, 0, 0, 0, 0, 0, 1]
maps: 4096
frames: 10.5e6
worlds: 64
rate: 0.0007
entropy: 0.02
team: 0.9
episodes: 256
