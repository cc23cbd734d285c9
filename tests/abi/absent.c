/* A library that is no plugin, and that the plugin `needy` links but can't find. */
__attribute__((visibility("default"))) const int absent_value = 1;
