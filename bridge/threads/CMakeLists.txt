berth_library(berth_threads LINKS Threads::Threads)
