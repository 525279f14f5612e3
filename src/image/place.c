#include "sources.h"

void places_free(struct place_entry *places)
{
    free(places);
}
