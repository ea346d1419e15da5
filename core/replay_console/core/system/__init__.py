"""What any program needs: units, safe writes, worker processes and plug-ins."""
