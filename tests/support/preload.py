"""What the process that commands are forked from does first."""

import emurail
import emurail.cli.reports
import emurail.server.app
import emurail.web.http_server

emurail.load("wumpus").step()
emurail.load("first").step()
