"""Many sheets into one GeoPackage: seamless, resumable, on one machine or a cluster."""
