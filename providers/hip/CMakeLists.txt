hotplan_add_hip_provider(hip provider.cpp table.cpp)
