"""The dossier on a problem property or a nuisance bar."""
