#include "engine/backend/backend.hpp"
