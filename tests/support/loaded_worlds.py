"""Small railways with long trains and passengers, for the tests of what pages and pictures show."""

# `goods` runs round a curve to a dead end and changes ends there. `local` is too small for its passengers.
DRAWN = '''
WORLD { NAME "Long trains"  LAWS rail  LIMIT 120 }
ZONE valley {
  MAP """
    .......+-------+........
    -------+-------+-----+..
    .....................|..
    .....................|..
    .............--------+..
  """
  STATION west { NAME "West"  PLATFORM 1,2 }
  STATION east { NAME "East"  PLATFORM 1,18 }
  STATION quay { NAME "Quay"  PLATFORM 4,13 }
  TRAIN goods { START 1,17  HEADING east  STOP { AT quay }  TARGET west  LENGTH 5  CAPACITY 0  CONTROL planner }
  TRAIN local { START west  HEADING east  TARGET east  DEPART 3  SPEED 1/3  LENGTH 3  CAPACITY 40  CONTROL planner }
  TRAIN relief { START west  HEADING east  TARGET east  DEPART 70  CAPACITY 40  CONTROL planner }
  DEMAND { FROM west  TO east  AT 1  COUNT 55 }
}
'''

# `goods` is twice as long as the platforms at Mill. `feeder` breaks down with 30 aboard who change to `onward`.
DESCRIBED = """
WORLD { NAME "Connections"  LAWS rail  CLOCK { START 06:00  TICK 10s } }
STOCK unit { SPEED 72km/h  LENGTH 50m  CAPACITY 100 }
STOCK wagons { SPEED 72km/h  LENGTH 600m  CAPACITY 0 }
ZONE main {
  STATION town { NAME "Town"  PLATFORMS 2 }
  STATION mill { NAME "Mill"  PLATFORMS 3  LENGTH 300m  TRANSFER 1min }
  STATION port { NAME "Port"  PLATFORMS 2 }
  LINE upper { FROM town  TO mill  LENGTH 3km  TRACKS 2  BLOCKS 3  SPEED 72km/h }
  LINE lower { FROM mill  TO port  LENGTH 3km  TRACKS 2  BLOCKS 3  SPEED 72km/h }
  SEAT desk { TRAINS all }
  SERVICE goods { STOCK wagons  FIRST 06:00  START port  STOP { AT mill  DEPART +9min }  TARGET town }
  SERVICE feeder { STOCK unit  FIRST 06:01  START town  TARGET mill  ARRIVE +3min }
  SERVICE onward { STOCK unit  FIRST 06:07  EVERY 30min  LAST 06:37  START mill  TARGET port  ARRIVE +3min }
  CONNECTION { FROM feeder  TO onward  AT mill  WAIT 10min }
  DEMAND { FROM town  TO port  AT 06:00  COUNT 30 }
  DEMAND { FROM mill  TO port  AT 06:00  COUNT 12 }
  SCHEDULE { AT 06:02  DO breakdown  ON feeder-0601  FOR 6min }
}
"""
