import { Question } from '#protocol';
import { RecordTable } from '../record-table.ts';

export const questions = new RecordTable<Question>('questions', 'question', Question);
