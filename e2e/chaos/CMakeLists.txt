berth_unit_test(berth_audit SOURCES audit.cpp audit_test.cpp LINKS berth_e2e)
