#pragma once

#define HOTPLAN_API __attribute__((visibility("default")))
