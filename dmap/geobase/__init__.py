"""The jurisdiction's fixed geography: addresses, parcels, streets, areas and places."""
