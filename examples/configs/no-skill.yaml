# Only the arm without skills.
skills: without
