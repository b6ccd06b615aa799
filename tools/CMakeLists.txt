berth_unit_test(berth_tools SOURCES dev_test.cpp guard_test.cpp
                LINKS berth_e2e berth_http berth_http_testing berth_protocol)
