// A shared library that is not a provider.
extern "C" int something_else() { return 0; }
