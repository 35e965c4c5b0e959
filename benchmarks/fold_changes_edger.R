# Rscript fold_changes_edger.R COUNTS.tsv: each gene's log2(A/B) and p-values, by edgeR's two usual tests.
suppressMessages(library(edgeR))
counts <- read.delim(commandArgs(TRUE)[1], row.names = 1)
group <- factor(substr(colnames(counts), 1, 1), levels = c("B", "A"))
design <- model.matrix(~group)
data <- estimateDisp(calcNormFactors(DGEList(counts, group = group)), design)
exact <- exactTest(data)$table
quasi <- glmQLFTest(glmQLFit(data, design))$table
result <- data.frame(gene = rownames(counts), lfc = exact$logFC, exact = exact$PValue, quasi = quasi$PValue)
write.table(result, sep = "\t", quote = FALSE, row.names = FALSE)
