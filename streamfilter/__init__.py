"""Routes parliamentary documents to the members who care."""
