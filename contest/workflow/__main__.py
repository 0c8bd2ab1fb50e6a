from contest.workflow.cli import main

raise SystemExit(main())
