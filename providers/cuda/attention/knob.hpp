#pragma once
#include <cstdlib>
#include <string>
inline float knob(const char* name, float usual) {
  static const bool on = std::getenv("KNOBS") != nullptr;
  if (!on) return usual;
  const char* v = std::getenv((std::string("K_") + name).c_str());
  return v ? std::atof(v) : usual;
}
